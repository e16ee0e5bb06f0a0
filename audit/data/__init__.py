"""Labelled images: manifests, folders, zips and public data sets."""
