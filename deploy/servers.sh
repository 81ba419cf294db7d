#!/usr/bin/env bash
# PostgreSQL, Redis and an S3 server (SeaweedFS) on loopback, for trying the cluster on one machine.
# They trust every local user: not for production.
#
#   deploy/servers.sh start DIR [FIRST_PORT]    uses ten ports; writes DIR/env, for `source`
#   deploy/servers.sh stop DIR
set -euo pipefail

if [[ $# -lt 2 || ! $1 =~ ^(start|stop)$ ]]; then
  echo "usage: $0 start DIR [FIRST_PORT] | stop DIR" >&2
  exit 2
fi
mkdir -p "$2"
dir=$(cd "$2" && pwd)
port=${3:-15432}

# Debian keeps PostgreSQL's server programs off the PATH.
for folder in /usr/lib/postgresql/*/bin; do PATH=$PATH:$folder; done

# PostgreSQL refuses to run as root.
as_postgres() {
  if [[ $EUID -eq 0 ]]; then
    (cd / && runuser -u postgres -- "$(command -v "$1")" "${@:2}")
  else
    "$@"
  fi
}

wait_for() {
  for _ in $(seq 300); do
    "$@" >/dev/null 2>&1 && return
    sleep 0.2
  done
  echo "Gave up waiting for: $*. The logs are in $dir." >&2
  return 1
}

start_postgres() {
  mkdir -p "$dir/postgres"
  if [[ $EUID -eq 0 ]]; then chown postgres "$dir/postgres"; fi
  if [[ ! -f $dir/postgres/PG_VERSION ]]; then
    as_postgres initdb --pgdata "$dir/postgres" --username dagster --auth trust --encoding UTF8 \
      --no-locale >"$dir/initdb.log"
  fi
  as_postgres pg_ctl start --silent --pgdata "$dir/postgres" --log "$dir/postgres/server.log" \
    --options "-c listen_addresses=127.0.0.1 -c port=$port -c unix_socket_directories="
}

start_redis() {
  redis-server --bind 127.0.0.1 --port $((port + 1)) --dir "$dir" --save "" >"$dir/redis.log" 2>&1 &
  echo $! >"$dir/redis.pid"
  wait_for grep -q "Ready to accept connections" "$dir/redis.log"
}

start_s3() {
  mkdir -p "$dir/s3"
  # SeaweedFS makes these variables its one identity.
  AWS_ACCESS_KEY_ID=loopback AWS_SECRET_ACCESS_KEY=loopback \
    weed server -dir "$dir/s3" -ip 127.0.0.1 -ip.bind 127.0.0.1 -master.telemetry=false \
    -master.volumeSizeLimitMB 1024 -volume.max 64 -volume.preStopSeconds 0 \
    -s3 -s3.port.iceberg 0 \
    -s3.port $((port + 2)) -s3.port.grpc $((port + 3)) \
    -master.port $((port + 4)) -master.port.grpc $((port + 5)) \
    -volume.port $((port + 6)) -volume.port.grpc $((port + 7)) \
    -filer.port $((port + 8)) -filer.port.grpc $((port + 9)) >"$dir/s3.log" 2>&1 &
  echo $! >"$dir/s3.pid"
  wait_for curl --fail --noproxy '*' "http://127.0.0.1:$((port + 2))/status"
  wait_for curl --fail --noproxy '*' --request POST "http://127.0.0.1:$((port + 8))/buckets/llm-qc/"
}

start() {
  for program in initdb pg_ctl redis-server weed curl; do
    command -v $program >/dev/null || { echo "$program is missing: see docs/deployment.md." >&2; exit 2; }
  done
  if [[ -e $dir/env ]]; then echo "Already started. First: $0 stop $dir" >&2; exit 2; fi
  trap stop EXIT
  start_postgres
  start_redis
  start_s3
  trap - EXIT
  cat >"$dir/env" <<END
export LLM_QC_POSTGRES_URL=postgresql+psycopg2://dagster@127.0.0.1:$port/postgres
export LLM_QC_REDIS_URL=redis://127.0.0.1:$((port + 1))/0
export LLM_QC_LANDING=s3://llm-qc/landing
export LLM_QC_STORE=s3://llm-qc/store
export AWS_ENDPOINT_URL=http://127.0.0.1:$((port + 2))
export AWS_ACCESS_KEY_ID=loopback
export AWS_SECRET_ACCESS_KEY=loopback
export AWS_DEFAULT_REGION=us-east-1
export AWS_EC2_METADATA_DISABLED=true
END
  echo "Started. Next: source $dir/env"
}

stop() {
  for server in redis s3; do
    [[ -f $dir/$server.pid ]] || continue
    pid=$(<"$dir/$server.pid")
    # After a reboot the number may be another program's.
    if [[ $(ps -o comm= -p "$pid") =~ (redis-server|weed)$ ]]; then
      kill "$pid"
      wait_for bash -c "! ps -o stat= -p $pid | grep -qv Z"
    fi
    rm "$dir/$server.pid"
  done
  if [[ -f $dir/postgres/postmaster.pid ]]; then
    as_postgres pg_ctl stop --silent --pgdata "$dir/postgres" --mode fast
  fi
  rm -f "$dir/env"
}

"$1"
