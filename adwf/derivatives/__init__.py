"""The only reader and writer of what adwf stores: names, typed records, format versions and migrations."""
