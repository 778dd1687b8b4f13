"""Has Ansible read the inventory, and keeps what cannot be read again."""
