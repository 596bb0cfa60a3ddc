// Fit the threshold and the confidence on the validation file, and store them in the archive.
{ trainer+: { validation_metric: '+best_f1', callbacks+: [{ type: 'calibrate' }] } }
