"""Leaving a node alone when its code, its inputs and its relation are as its last good build left them."""
