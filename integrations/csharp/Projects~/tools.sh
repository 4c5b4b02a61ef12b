# shellcheck shell=bash
# Puts .NET 8 and Mono on PATH. Source this file from the repository's root.
source scripts/conda-env.sh
source scripts/debian-packages.sh

conda_env dotnet dotnet-sdk=8
export DOTNET_ROOT=$CONDA_ENV_DIR/lib/dotnet
export PATH=$DOTNET_ROOT:$PATH
export DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=1 DOTNET_NOLOGO=1
export DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1

# The runtime alone has no netstandard.dll.
debian_packages mono-devel
