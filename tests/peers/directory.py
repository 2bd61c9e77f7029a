"""OpenLDAP's server, on loopback."""

import subprocess
from contextlib import contextmanager

from loopback import eventually, free_port, is_listening


@contextmanager
def serving_ldap(folder, entries, settings="", database_settings=""):
    """Serves entries in LDIF beneath `o=grid`, and gives the server's URL."""
    port = free_port()
    url = f"ldap://127.0.0.1:{port}"
    config = folder / "slapd.conf"
    config.write_text(
        "include /etc/ldap/schema/core.schema\n"
        "include /etc/ldap/schema/cosine.schema\n"
        "include /etc/ldap/schema/nis.schema\n"
        "modulepath /usr/lib/ldap\n"
        "moduleload back_mdb\n"
        f"{settings}\n"
        "database mdb\n"
        "suffix o=grid\n"
        f"directory {folder}\n"
        f"{database_settings}\n"
    )
    entries = "dn: o=grid\nobjectClass: organization\no: grid\n" + entries
    subprocess.run(
        ["/usr/sbin/slapadd", "-f", config], input=entries.encode(), check=True
    )
    with subprocess.Popen(
        ["/usr/sbin/slapd", "-d", "0", "-f", config, "-h", url]
    ) as slapd:
        try:
            eventually(lambda: is_listening(port))
            yield url
        finally:
            slapd.kill()
