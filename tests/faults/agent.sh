#!/bin/sh
# An agent for every role. A ticket's text says how it behaves, as in "way:conflict way:finding".
prompt=$(cat)
key=$ADSCAILE_STORY
says() { case $prompt in *"$1"*) ;; *) return 1 ;; esac; }
way() { says "way:$1;"; }
once() { way "$1" && mkdir "$HOME/$key-$1" 2>/dev/null; }
commit() { git add --all && git commit --quiet --message "$key" >/dev/null && git rev-parse HEAD >>"$HOME/commits"; }
share() { { echo "$key"; grep -s '^P-' shared.txt; } | sort -u -o shared.txt; }
verdict() { echo "<review>{\"verdict\":\"$1\"}</review>"; exit; }

case $ADSCAILE_ROLE in
planner)
  echo "<plan>{\"stories\":[$(echo "$prompt" | sed -n 's/^\({"key":"P-[0-9]*"\).*/\1}/p' | paste -sd, -)]}</plan>"
  ;;
implementer)
  [ -s "$key.txt" ] || env echo "$key" >"$key.txt" || exit
  if once error || way errors; then exit 1; fi
  if once hang; then sleep 600 & sleep 600; fi
  way conflict && share
  way pair && : >"$key.half"
  if once red || way always-red; then : >"$key.red"; else rm -f "$key.red"; fi
  says "The reviewer sent the work back" && echo fixed >"$key.txt"
  way uncommitted || commit
  if way gives-up; then echo "<blocked>I need a person.</blocked>"; else echo Done.; fi
  ;;
reviewer)
  once garbled && echo "Looks good to me." && exit
  way rejected && verdict changes
  way finding && ! grep -q fixed "$key.txt" && verdict changes
  git rev-parse HEAD >>"$HOME/approved"
  verdict approve
  ;;
merger)
  way stubborn && echo "I changed nothing." && exit
  if says "gave conflicts"; then share; else rm -f "$key.half"; fi
  commit
  echo Done.
  ;;
*) echo "This story needs a person." ;;
esac
