# Runs a hook of the `strata` that `git config strata.command` names, else PATH's, if there is one.
strata=$(command -v "$(git config --default=strata strata.command)" || command -v strata)
[ -x "$strata" ] && "$strata" hook "$@" 2>/dev/null
exit 0
