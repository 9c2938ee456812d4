# Starts Strata's MCP server: the `strata` that `git config strata.command` names, else PATH's.
strata=$(command -v "$(git config --default=strata strata.command)" || command -v strata)

# git ran this as an alias. Undo what that changed, for the commands that the server may run.
cd "./$GIT_PREFIX" || exit
unset GIT_DIR GIT_WORK_TREE GIT_PREFIX GIT_CONFIG_PARAMETERS
[ -x "$strata" ] && exec "$strata" mcp

# Without Strata, be a server that has no tools. A harness complains of one that fails to start.
# Gemini complains of one that offers nothing at all, so it is offered a note.
offer='"tools":{}'${GEMINI_CLI:+',"resources":{}'}
note='{"uri":"strata://absent","name":"absent","text":"Strata is not installed."}'
field() { printf '%s\n' "$line" | sed -nE 's/.*"'"$1"'": *("[^"]*"|[0-9]+).*/\1/p'; }
while IFS= read -r line; do
  id=$(field id)
  [ -n "$id" ] || continue
  case $(field method) in
    '"initialize"') answer='"result":{"protocolVersion":'$(field protocolVersion)',"capabilities":{'$offer'},"serverInfo":{"name":"strata","version":"absent"}}' ;;
    '"tools/list"') answer='"result":{"tools":[]}' ;;
    '"resources/list"') answer='"result":{"resources":['$note']}' ;;
    '"resources/read"') answer='"result":{"contents":['$note']}' ;;
    '"ping"') answer='"result":{}' ;;
    *) answer='"error":{"code":-32601,"message":"Method not found"}' ;;
  esac
  printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$answer"
done
