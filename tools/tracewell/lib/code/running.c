// SPDX-License-Identifier: GPL-2.0
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>

#include "code/running.h"

static struct path_list other_roots;

/* Whether the process of @folder has a root or mount namespace that is not yet in @seen. */
static bool has_new_view(struct hash *seen, const char *folder)
{
	char *root = concat(folder, "/root", NULL), *mounts = concat(folder, "/ns/mnt", NULL);
	struct stat directory, namespace;
	size_t before = seen->len;

	if (!stat(root, &directory) && !stat(mounts, &namespace)) {
		u64 view[] = { directory.st_dev, directory.st_ino, namespace.st_ino };

		hash_add(seen, view, sizeof(view), sizeof(view));
	}
	free(mounts);
	free(root);
	return seen->len > before;
}

/* A container often outlives the process that was recorded in it. */
static void find_other_roots(void)
{
	struct hash seen = {};
	glob_t processes = {};

	has_new_view(&seen, "/proc/self");
	glob("/proc/[0-9]*", 0, NULL, &processes);
	for (size_t i = 0; i < processes.gl_pathc; i++)
		if (has_new_view(&seen, processes.gl_pathv[i]))
			*vec_push(&other_roots.all) = concat(processes.gl_pathv[i], "/root", NULL);
	globfree(&processes);
	hash_free(&seen);
}

static void add_mapped(struct path_list *path_list, const struct mapper *mapper)
{
	char *pattern = xasprintf("/proc/%d/map_files/%" PRIx64 "-*", mapper->pid, mapper->start);
	glob_t found = {};

	/* Unlike map_files, exe can be read without privilege. */
	*vec_push(&path_list->all) = xasprintf("/proc/%d/exe", mapper->pid);
	if (!glob(pattern, 0, NULL, &found))
		*vec_push(&path_list->all) = xstrdup(*found.gl_pathv);
	globfree(&found);
	free(pattern);
}

struct path_list running_paths(const struct dso *dso)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const struct mapper *mappers[] = { &dso->last_mapper, &dso->first_mapper };
	struct path_list path_list = {};

	pthread_once(&once, find_other_roots);
	for (size_t i = 0; i < ARRAY_SIZE(mappers); i++) {
		*vec_push(&path_list.all) = xasprintf("/proc/%d/root%s", mappers[i]->pid,
						      dso->path);
		add_mapped(&path_list, mappers[i]);
	}
	vec_for_each(root, &other_roots.all)
		*vec_push(&path_list.all) = concat(*root, dso->path, NULL);
	return path_list;
}

/* The first line of /proc/PID/@name that begins with @prefix, or NULL. */
static char *process_line(int pid, const char *name, const char *prefix)
{
	char *path = xasprintf("/proc/%d/%s", pid, name), *line = NULL;
	FILE *file = fopen(path, "r");
	bool found = false;
	size_t size = 0;

	while (file && !found && getline(&line, &size, file) > 0)
		found = starts_with(line, prefix);
	if (file)
		fclose(file);
	free(path);
	if (found)
		return line;
	free(line);
	return NULL;
}

static bool has_map(const struct mapper *mapper)
{
	char *start = xasprintf("%08" PRIx64 "-", mapper->start);
	char *line = process_line(mapper->pid, "maps", start);
	bool found = line;

	free(line);
	free(start);
	return found;
}

char *running_runtime_file(const struct dso *dso)
{
	int pid = dso->last_mapper.pid;
	char *ids, *path = NULL;

	if (!has_map(&dso->first_mapper) && !has_map(&dso->last_mapper))
		return NULL;
	if (dso->kind == DSO_JIT)
		return xasprintf("/proc/%d/root%s", pid, dso->path);
	/* A process names the file by its ID in its own namespace, which comes last. */
	ids = process_line(pid, "status", "NSpid:\t");
	if (ids)
		path = xasprintf("/proc/%d/root/tmp/perf-%ld.map", pid,
				 strtol(strrchr(ids, '\t'), NULL, 10));
	free(ids);
	return path;
}
