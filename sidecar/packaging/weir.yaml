# yaml-language-server: $schema=/usr/share/weir/config.schema.json
# After a change, run "weir check" on this file, and then "systemctl reload weir". A change of engine or state_dir takes a restart.
engine:
  storm:
    nimbus: [localhost:6627]

# The only folder that the service may write to, besides /run/weir.
state_dir: /var/lib/weir

topologies:
  # Weir changes nothing until an entry says "mode: apply".
  - match: "*"
    mode: advise
