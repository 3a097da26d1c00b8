"""Sundog's command, libraries and headers, which lie in bin/, lib/ and share/ beside this file."""
