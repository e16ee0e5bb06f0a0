"""Requests, replies, and the store that keeps them."""
