"""One file for each architecture. Module names equal the checkpoint's keys, which are also peft's target names."""
