from tools.source_servers import find_clients

find_clients()
