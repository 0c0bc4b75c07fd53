"""The LSTM paper's experiments."""
