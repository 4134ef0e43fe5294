from gsc_mod_ros.cli import script

script()
