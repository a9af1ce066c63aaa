/* The calls that the kernel makes. */
#pragma once

#include "fusefs/handle.h"

/* On inodes and open files: ops-file.c. */
void cy_op_getattr(fuse_req_t req, fuse_ino_t ino, struct fuse_file_info *info);
void cy_op_setattr(fuse_req_t req, fuse_ino_t ino, struct stat *wanted, int fields,
		   struct fuse_file_info *info);
void cy_op_access(fuse_req_t req, fuse_ino_t ino, int mask);
void cy_op_open(fuse_req_t req, fuse_ino_t ino, struct fuse_file_info *info);
void cy_op_read(fuse_req_t req, fuse_ino_t ino, size_t size, off_t offset,
		struct fuse_file_info *info);
void cy_op_write(fuse_req_t req, fuse_ino_t ino, const char *bytes, size_t length, off_t offset,
		 struct fuse_file_info *info);
void cy_op_flush(fuse_req_t req, fuse_ino_t ino, struct fuse_file_info *info);
void cy_op_fsync(fuse_req_t req, fuse_ino_t ino, int data_only, struct fuse_file_info *info);
void cy_op_release(fuse_req_t req, fuse_ino_t ino, struct fuse_file_info *info);
void cy_op_poll(fuse_req_t req, fuse_ino_t ino, struct fuse_file_info *info,
		struct fuse_pollhandle *poll);

/* On a folder: ops-folder.c. */
void cy_op_lookup(fuse_req_t req, fuse_ino_t parent, const char *name);
void cy_op_opendir(fuse_req_t req, fuse_ino_t ino, struct fuse_file_info *info);
void cy_op_readdir(fuse_req_t req, fuse_ino_t ino, size_t size, off_t offset,
		   struct fuse_file_info *info);
void cy_op_unlink(fuse_req_t req, fuse_ino_t parent, const char *name);
void cy_op_mkdir(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode);
void cy_op_rmdir(fuse_req_t req, fuse_ino_t parent, const char *name);

/* That make a file: ops-create.c. */
void cy_op_create(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode,
		  struct fuse_file_info *info);
void cy_op_rename(fuse_req_t req, fuse_ino_t parent, const char *name, fuse_ino_t new_parent,
		  const char *new_name, unsigned int flags);

/* What they share. These three reply, and return false, if the inode or the name is not there. */
bool cy_op_view(fuse_req_t req, fuse_ino_t ino, struct cy_view *view);
bool cy_op_view_to_open(fuse_req_t req, fuse_ino_t ino, struct cy_view *view);
bool cy_op_find_name(fuse_req_t req, fuse_ino_t parent, const char *name, struct cy_view *folder,
		     struct cy_view *child);
/* These record the refusal under the view's path and `name`, which may be nullptr, and reply. */
void cy_op_refuse(fuse_req_t req, const struct cy_view *view, const char *name,
		  struct cy_error *err);
void cy_op_refuse_name(fuse_req_t req, const struct cy_view *folder, const char *name, int code,
		       const char *why);
/* These fill in a reply. The size may be a negative errno, which is then returned. */
int cy_op_stat(const struct cy_view *view, off_t size, struct stat *st);
int cy_op_entry(const struct cy_view *view, struct fuse_entry_param *entry);
int cy_op_open_view(const struct cy_view *view, struct fuse_file_info *info,
		    struct cy_handle **handle, struct cy_error *err);
