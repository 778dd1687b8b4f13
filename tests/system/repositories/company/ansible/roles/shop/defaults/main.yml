workers: 0
token: none
