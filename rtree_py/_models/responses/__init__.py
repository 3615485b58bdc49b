"""The kinds of response that trees and forests fit: a file for each, listed in `registry`."""
