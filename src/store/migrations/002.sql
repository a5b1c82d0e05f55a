-- Owners, the inbox and the outbox

-- Jobs

-- Models and usage

-- Sessions and files

-- Erasing and restoring
