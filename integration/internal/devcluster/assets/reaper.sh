# Leads the cluster's session. Each line of input names a daemon to start, or is "stay".
# Input ends when the program that started the cluster does, however it dies; unless it
# said "stay" first, the whole process group dies with it, workers included.
while read -r order; do
	if [ "$order" = stay ]; then
		wait
		break
	fi
	(
		cd "$order" || exit
		sh ./run.sh >>daemon.log 2>&1
		echo $? >exited.tmp && mv exited.tmp exited
	) </dev/null &
done
kill -s KILL 0
