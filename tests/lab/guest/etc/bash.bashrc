# Empty, so that this machine's own settings do not reach the guests.
