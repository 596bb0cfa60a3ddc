// Train on several processes: (import 'drc_char.jsonnet') + (import 'mixins/distributed.libsonnet')(2)
// With gpus=true, each process uses one GPU. batch_size remains the total over all processes.
function(processes, gpus=false) {
  distributed+: { cuda_devices: [if gpus then device else -1 for device in std.range(0, processes - 1)] },
}
