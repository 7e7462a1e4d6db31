#!/usr/bin/env bash
# Run by make.rs in a project with a team. Brings a task into every state, and writes the fixtures to $1.
set -euxo pipefail
out=$1

add() { squad-oc task add "$@" --member backend; }
is_in() { squad-oc task show "$1" --json | grep "^  \"state\": \"$2\"" > /dev/null; }

add Merged --run && squad-oc task merge 1 && squad-oc task clean
add Again --body "Sent back once, and then ready." --tier fast --check "test -e Again" --run
add Ask --run || is_in 3 needs-you
add Broken --run || is_in 4 needs-you
add Why --read-only --run
squad-oc task plan "Shop"

squad-oc window join ana
squad-oc window join bo
squad-oc task add Reviewing --window ana --reviewer bo --path Reviewing
squad-oc window ack 7 --as ana
squad-oc window start 7 --as ana
echo delivered > "$(echo ~/.squad-oc/*/*/window-ana)/Reviewing"
squad-oc window deliver 7 "Adds a file" --as ana
squad-oc task log 7 -f
# Ends the background runner that checked the delivery.
squad-oc task stop --all && squad-oc task retry 7
squad-oc task add Working --window bo --reviewer ana
squad-oc window ack 8 --as bo
squad-oc window ask bo "Tabs or spaces?" --task 7 --as ana
squad-oc window ask user "Which licence?" --as bo
squad-oc window send ana "Welcome"
squad-oc decide "Amounts are whole cents."
squad-oc capacity claude 40 --for 36500d
cp ~/.squad-oc/capacity.json "$out"

add Queued
add Waiting --after 3
add Stopped && squad-oc task stop 11
add Discarded && squad-oc task discard 12
add Later --run && squad-oc task merge 13
squad-oc task plan --accept 6
# The runner is killed in the middle of this one's check.
add Checking --check "sleep 2"
squad-oc task run 17 &
until is_in 17 checking; do sleep 0.1; done
kill -9 $!
wait || true
sleep 3

tar -czf "$out/project.tar.gz" --owner=0 --group=0 --numeric-owner --exclude='*.sample' .
archived=$(date -u +%FT%T.%N)
sleep 1

# Writes "*" for what is not stored: later times, this machine's paths, and the wording of advice.
print() {
    printf '\n$ %s --json\n' "$*"
    squad-oc "$@" --json | awk -v archived="$archived" '
        match($0, /"20..-..-..T[^"]*"/) && substr($0, RSTART + 1) > archived { sub(/"20..-..-..T[^"]*"/, "\"*\"") }
        { sub(/"next": ("[^\n]*"|null)/, "\"next\": \"*\""); sub(/: "\/.*"/, ": \"*\""); print }'
}
{
    echo "What squad-oc printed for project.tar.gz."
    for id in $(seq 17); do print task show "$id"; done
    print task list --all
    print task diff 2
    print window sent --as ana
    print traces
    print traces show 2
} > "$out/printed.txt"
squad-oc usage --by task --json | node -p 'JSON.stringify(JSON.parse(fs.readFileSync(0)).rows, null, 2)' > "$out/usage.json"
rm -f "$out/saved.registry" "$out/snapshot.json"
squad-oc window save "$out/saved.registry"
squad-oc export "$out/snapshot.json"
