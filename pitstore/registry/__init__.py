"""What is known about models: checkpoints, weights, training sets, runs, verdicts, studies and the audit."""
