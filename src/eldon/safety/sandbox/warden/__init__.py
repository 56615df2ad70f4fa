"""The warden: a small process between ELDON and each program, which confines it and outlives it.

It starts once for every program, so it imports only what is quick, and nothing else of ELDON.
"""
