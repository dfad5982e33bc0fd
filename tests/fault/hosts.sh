#!/bin/bash
# A few jobs of drive.py on three hosts.
here=$(dirname "$(realpath "$0")")
exec "$here/../support/ssh_hosts.sh" 3 "$here/drive.py" --hosts 3 --seed 1 --jobs 6
