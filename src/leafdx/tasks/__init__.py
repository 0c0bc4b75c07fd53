"""What a model predicts. A task is the only type that interprets a target."""
