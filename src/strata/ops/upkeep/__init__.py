"""Checking, packing and tidying a base."""
