"""The Flask app: annotator pages, the lead's dashboard and the JSON API."""
