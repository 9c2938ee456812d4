"""Anchors, drift, documents and the pull-request check."""
