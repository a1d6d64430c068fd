"""Work in MTurk's formats: exported as a template and its input, or published through its protocol."""
