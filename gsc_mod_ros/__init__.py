import pkgutil

# In the repository's root this folder hides the built package, and with it the generated `gsc_mod_ros.msg`.
__path__ = pkgutil.extend_path(__path__, __name__)
