# shellcheck shell=sh
PATH=$(printf %s "$PATH" | tr : '\n' | grep -vxF "$CONDA_PREFIX/opt/weir/bin" | paste -sd :)
