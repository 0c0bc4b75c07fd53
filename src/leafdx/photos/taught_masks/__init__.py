"""Learning of lesion masks from a user's examples, as corrections of the built-in masks."""
