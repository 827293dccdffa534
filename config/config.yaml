source: sample
