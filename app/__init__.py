"""The Gradio app. It is installed as `audit.app`, and calls only the public API of `audit`."""
