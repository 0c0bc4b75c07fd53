"""The web app's stored projects."""
