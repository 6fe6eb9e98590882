// SPDX-License-Identifier: GPL-2.0
#include <zlib.h>

#include "code/bundle.h"

/*
 * One path may have held several files, and not all have a build ID. So the folder is named by all
 * that the recording's maps say of the binary.
 */
char *bundle_path(const char *bundle, const struct dso *dso, const char *file)
{
	const struct variant *variant = &dso->variant;
	char id[BUILD_ID_TEXT_SIZE];
	char *key = xasprintf("%s %d %d %s %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %s",
			      dso->path, dso->owner == OWNER_GUEST, dso->deleted,
			      build_id_text(&dso->mapped_id, BUILD_ID_SIZE, id),
			      variant->inode.device, variant->inode.number,
			      variant->inode.generation, variant->part,
			      variant->generated ? variant->generated->path : "");
	char *path = xasprintf("%s/" BUNDLE_BINARIES "/%.200s-%08lx/%s", bundle,
			       lbasename(dso->path), crc32_z(0, (const u8 *)key, strlen(key)),
			       file);

	free(key);
	return path;
}
