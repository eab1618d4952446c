"""What a model holds, in words and as plain data, for `inspect`, the report and the app."""
