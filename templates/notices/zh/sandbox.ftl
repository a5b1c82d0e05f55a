## The sandbox in a gateway that serves several agents, as plain text

sandbox-needed-between-agents = 这个网关运行着多个智能体，又没有可用的沙箱，所以不执行任何命令（{ $cause }）
sandbox-install-or-part = 请安装 bubblewrap，或让每个配置档案使用自己的网关
sandbox-volume-shows-agents = `terminal.docker_volumes` 里的 `{ $volume }` 会暴露其他智能体的文件；请挂载不含其他智能体主目录的文件夹
sandbox-refused-between-agents = { sandbox-needed-between-agents }；{ sandbox-install-or-part }
