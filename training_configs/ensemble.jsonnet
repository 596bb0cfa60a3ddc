// Combine trained models of any variants: -o '{"archives": ["runs/a/model.tar.gz", "runs/b/model.tar.gz"]}'
// No weight is trained. The threshold and the confidence are fitted to "validation_data_path", unless it is null.
local common = import 'common.libsonnet';

{
  type: 'squad2_ensemble',
  archives: [],
  model: { type: 'squad2_ensemble' },
  include_in_archive: ['members'],
  dataset_reader: common.dataset_reader,
  validation_data_path: common.validation_data_path,
  validation_data_loader: common.validation_data_loader,
  evaluation: common.evaluation,
}
