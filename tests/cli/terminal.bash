# Drives a command in a private tmux. A file that loads it calls end_terminal in its teardown.

terminal() {
    tmux -u -f /dev/null -S "$BATS_TEST_TMPDIR/tmux" "$@" 3>&-
}

end_terminal() {
    terminal kill-server || true
}

# start COLUMNS ROWS COMMAND: afterwards the screen shows its exit status, and whether the
# terminal's settings are as before.
start() {
    cat >"$BATS_TEST_TMPDIR/session" <<SCRIPT
trap : INT
before=\$(stty -g)
$3
status=\$?
[[ \$(stty -g) == "\$before" ]] && echo "exit \$status, terminal restored"
read -r
SCRIPT
    terminal new-session -d -x "$1" -y "$2" bash "$BATS_TEST_TMPDIR/session"
}

# on_screen REGEX [CAPTURE-OPTION...]
on_screen() {
    output=$(terminal capture-pane -p "${@:2}")
    [[ $output =~ $1 ]]
}

await() {
    eventually "${PATIENCE:-20}" on_screen "$@"
}

press() {
    terminal send-keys "$@"
}
