#!/bin/bash
# Makes the README's pictures from real output. It needs Linux, with schemactl, chromium and LibreOffice on PATH.
set -euo pipefail
images=$(cd "$(dirname "$0")" && pwd)
examples=$images/../../examples
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# Usage: screenshot PAGE WIDTH,HEIGHT NAME. The sandbox cannot start under root, and the pages are our own.
screenshot() {
  chromium --headless --no-sandbox --disable-gpu --disable-background-networking --hide-scrollbars --user-data-dir="$work/chromium" \
    --force-device-scale-factor=1.5 --window-size="$2" --screenshot="$images/$3.png" "file://$work/$1" 2>/dev/null
}

schemactl load "$examples/nursery.xlsx" nursery.sqlite

# The plan. `script` gives the command a terminal, so that it prints its colours.
schemactl export nursery.sqlite schema/ --format sql --schema-only
sed -i 's/"note" TEXT/"sent_on" DATE/' schema/tables/orders.sql
echo 'CREATE INDEX plants_name ON plants (name);' >> schema/tables/plants.sql
command='schemactl diff schema/ nursery.sqlite --prune'
{
  echo '<body style="margin: 0; background: #141a25"><style>
    pre { margin: 18px 22px; color: #e4e9f2; font: 14px/21px monospace; white-space: pre-wrap }
    .c1 { font-weight: bold } .c2 { color: #97a4ba } .c31 { color: #ff8a8a } .c32 { color: #7fdc9c } .c33 { color: #f0cf72 }
    </style>'
  echo "<pre>\$ $command"
  env -u NO_COLOR TERM=xterm script --quiet --return --command "$command" /dev/null |
    sed -E 's/&/\&amp;/g; s/</\&lt;/g; s/\x1b\[0m/<\/span>/g; s/\x1b\[([0-9]+)m/<span class=c\1>/g'
} > plan.html
screenshot plan.html 900,335 plan

# The report, as LibreOffice reads it. The style adds grid lines, and hides LibreOffice's list of the sheets.
schemactl validate "$examples/plants.csv" --schema nursery.sqlite --include plants --report problems.xlsx || test $? = 1
soffice -env:UserInstallation="file://$work/office" --headless --convert-to html problems.xlsx
echo '<style>
  body { margin: 4px 22px } hr, center, body > p { display: none } h1 { margin: 14px 0 6px; font: bold 15px sans-serif }
  table { border-collapse: collapse } td { padding: 3px 6px; border: 1px solid #ccc; font: 14px sans-serif }
  a.comment-indicator { float: right }
  </style>' >> problems.html
screenshot problems.html 900,370 report

schemactl docs "$examples/nursery.xlsx" site --format html --title Nursery
screenshot site/tables/plants.html 1200,800 site
