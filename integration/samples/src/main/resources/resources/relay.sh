# A multilang bolt for tuples of one number. Usage: relay.sh SECONDS forward|sink
# Storm sends each message as one line of JSON followed by the line "end".
seconds=$1
role=$2

send() { printf '%s\nend\n' "$1"; }

IFS= read -r setup
pid_dir=$(printf '%s\n' "$setup" | sed -e 's/.*"pidDir":"\([^"]*\)".*/\1/' -e 's/\\//g')
: >"$pid_dir/$$"
send "{\"pid\":$$}"

while IFS= read -r message; do
	case $message in
	*'"__heartbeat"'*)
		send '{"command":"sync"}'
		;;
	*'"tuple":'*)
		id=${message#*\"id\":\"}
		id=${id%%\"*}
		values=${message#*\"tuple\":}
		[ "$seconds" = 0 ] || sleep "$seconds"
		if [ "$role" = forward ]; then
			send "{\"command\":\"emit\",\"anchors\":[\"$id\"],\"need_task_ids\":false,\"tuple\":${values%%]*}]}"
		fi
		send "{\"command\":\"ack\",\"id\":\"$id\"}"
		;;
	esac
done
