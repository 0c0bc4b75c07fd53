"""A project's measured sheets, their corrected masks, and the masks learned from those."""
