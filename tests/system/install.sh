#!/usr/bin/env bash
# Installs the last commit by each route, runs a study from each outside the checkout, and compares them.
# Usage: tests/system/install.sh [make] [wheel] [git] [conda]    (all four by default; conda needs micromamba)
set -Eeuo pipefail
checkout=$(cd "$(dirname "$0")/../.." && pwd)
routes=("$@")
[ $# -gt 0 ] || routes=(make wheel git conda)

scratch=$(mktemp -d)
trap 'echo "Failed. Environments and outputs are in $scratch" >&2' ERR
cd "$scratch"
git clone --quiet "$checkout" clone
export XDG_CACHE_HOME=$scratch/cache PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_QUIET=1

# $1 is the route, $2 what pip installs. The library must work before the workflow extra is added,
# and the workflow must then run a user's own module.
from_pip() {
    python3 -m venv "env-$1"
    local bin=env-$1/bin
    "$bin/pip" install --constraint clone/requirements.txt "buffetlab @ $2"
    "$bin/python" -c 'import buffetlab as bl; print(bl.WeightedIBP(alpha=5, beta=0.25, c=1).simulate(n=[100], replicates=2, rng=1))'
    PYTHONPATH=clone/tests/study/tiny "$bin/python" -B -c 'import buffetlab as bl, coins.process, statements
bl.verify(coins.process.heads, [statements.EXACT], n=[10], replicates=1000, rng=1).save("saved-'"$1"'")'
    test -s "saved-$1/results/report.html"
    if "$bin/buffetlab" verify --out "out-$1" --config quick 2>refusal.txt; then false; fi
    grep "workflow extra" refusal.txt
    "$bin/pip" install --constraint clone/requirements.txt "buffetlab[workflow] @ $2"
    "$bin/buffetlab" verify --out "saved-$1" --config clone/tests/study/tiny/study.yaml --quiet rules
    "$bin/buffetlab" verify --out "out-$1" --config quick --quiet rules
}

for route in "${routes[@]}"; do
    case $route in
    make)
        make -C clone quick
        test -z "$(git -C clone status --porcelain)"
        ln -s clone/runs/quick out-make
        ;;
    wheel)
        python3 -m pip wheel --no-deps --wheel-dir dist ./clone
        from_pip wheel "file://$(echo "$PWD"/dist/*.whl)"
        ;;
    git)
        from_pip git "git+file://$scratch/clone"
        ;;
    conda)
        micromamba create --quiet --yes --prefix "$scratch/env-conda" --file clone/environment.yml
        micromamba run --prefix "$scratch/env-conda" --cwd clone \
            snakemake --cores 8 --quiet rules --configfile config/quick.yaml --config outdir="$scratch/out-conda"
        ;;
    *)
        echo "No such route: $route" >&2
        exit 2
        ;;
    esac
    test -s "out-$route/results/verdicts.csv"
    "$checkout/.venv/bin/python" -m buffetlab.study compare "out-${routes[0]}" "out-$route"
done
echo "The quick study gives the same tables and figures by: ${routes[*]}"
rm -rf "$scratch"
