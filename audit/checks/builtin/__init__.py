"""The checks that ship, by family. A file here registers its checks when it is imported."""
