// SPDX-License-Identifier: GPL-2.0
#include "task/locate.h"

#define MAX_ANCESTORS 4096

/*
 * A search for one address. Each map that is examined narrows the range that has the same result.
 */
struct search_state {
	struct lookup lookup;
	struct region found;
	struct dso *beyond;
	bool ambiguous;
};

/* Only the part of a map that holds the binary's code counts. */
static bool try_map(struct search_state *search, const struct map *map, struct region *region)
{
	struct dso *dso = map->dso ? dso_in_use(map->dso) : NULL;
	const struct image *image;

	*region = (struct region){ map->start, .dso = dso, .code = map->code,
				   .problem = REASON_NO_IMAGE, .born = map->born };
	if (!dso)
		return true;
	image = dso_image(dso);
	region->bias = dso_bias(dso, NULL, map->start, map->offset);
	if (!image)
		return true;

	vec_for_each(segment, &image->segments) {
		u64 bias = dso_bias(dso, segment, map->start, map->offset);
		u64 start = segment->address + bias;

		if (start + segment->size > start &&
		    lookup_narrow(&search->lookup, start, start + segment->size)) {
			region->bias = bias;
			region->start = start;
			region->code = segment->data;
			return true;
		}
	}
	/* The stubs and the other sections of a module, which its file cannot give. */
	if (dso->kind == DSO_MODULE &&
	    lookup_narrow(&search->lookup, map->start, map->start + image->layout.size)) {
		region->bias += image->layout.text_offset;
		return true;
	}
	if (dso->owner == OWNER_USER && !search->beyond &&
	    !image_has_only_data(image, map->offset, map->end - map->start))
		search->beyond = dso;
	return false;
}

/* A kernel's map may cover everything above it. Without an image to bound it, other maps win. */
static bool is_definite(const struct region *region)
{
	return region->dso && (region->code || region->dso->kind != DSO_KERNEL);
}

static void add_candidate(struct search_state *search, const struct region *region)
{
	if (!region->dso)
		return;
	if (!is_definite(&search->found) ||
	    (dso_is_moved(region->dso, search->found.dso) && search->found.bias == region->bias))
		search->found = *region;
	else if (search->found.dso != region->dso || search->found.bias != region->bias)
		search->ambiguous = true;
}

/* Adds the map that held the address at @moment. */
static void search_at(struct search_state *search, const struct space *space, u32 moment)
{
	struct region region;

	for (int depth = 0; space && depth < MAX_ANCESTORS; depth++) {
		size_t index = maps_born_by(&space->maps, moment);
		const struct map *map;

		while ((map = maps_older(&space->maps, &index, &search->lookup))) {
			if (try_map(search, map, &region)) {
				add_candidate(search, &region);
				return;
			}
		}
		moment = space->born;
		space = space->parent;
	}
}

static bool is_search_done(const struct search_state *search, const struct view *view)
{
	return search->ambiguous || (view->early && is_definite(&search->found));
}

/* Adds every map that held the address within the window, oldest first. */
static void search_view(struct search_state *search, const struct view *view)
{
	const struct space *space = view->space;
	struct region region;

	search_at(search, space, view->window.from);
	while (space) {
		size_t index = maps_born_by(&space->maps, view->window.from);
		size_t end = maps_born_by(&space->maps, view->window.to);
		const struct map *map;

		while (!is_search_done(search, view) &&
		       (map = maps_newer(&space->maps, &index, end, &search->lookup)))
			if (try_map(search, map, &region))
				add_candidate(search, &region);
		space = space->after;
		if (!space || space->forked || space->born > view->window.to ||
		    is_search_done(search, view) || (view->same_program && search->found.dso))
			break;
	}
}

/* Unless the time is known, any function that had the address within the window may have run. */
static bool search_jit_of(struct search_state *search, const struct maps *jit, struct window window,
			  bool early)
{
	size_t next = maps_born_by(jit, window.from), end = maps_born_by(jit, window.to);
	const struct map *map = maps_older(jit, &(size_t){ next }, &search->lookup);

	if (!map) {
		map = maps_newer(jit, &next, end, &search->lookup);
		if (!map)
			return false;
		next = maps_born_by(jit, map->born);
		map = maps_older(jit, &(size_t){ next }, &search->lookup);
	}
	search->ambiguous = !map->dso || (!early && maps_newer(jit, &next, end, &search->lookup));
	search->found = (struct region){ map->start, .bias = map->start - map->offset,
					 .dso = map->dso, .code = map->code, .born = map->born };
	return true;
}

/* A child keeps what its parent had at the fork. */
static bool search_jit(struct search_state *search, const struct view *view)
{
	const struct space *space = view->space;
	struct window window = view->window;

	while (space && space->after && !space->after->forked &&
	       space->after->born <= search->found.born)
		space = space->after;
	for (int depth = 0; space && depth < MAX_ANCESTORS; depth++) {
		if (search_jit_of(search, &space->jit, window, view->early))
			return true;
		window = (struct window){ space->born, space->born };
		space = space->parent;
	}
	return false;
}

/* V8 logs its built-in functions too, for which its stripped file has no names. */
static bool adds_only_a_name(const struct search_state *search, const struct region *file)
{
	const struct region *jit = &search->found;
	u64 start = search->lookup.start;

	return !search->ambiguous && file->code &&
	       !dso_symbol(file->dso, jit->start - file->bias) &&
	       !memcmp(file->code + (start - file->start), jit->code + (start - jit->start),
		       search->lookup.end - start);
}

/* A jitdump has the code that no file has. */
static void add_generated_code(struct search_state *search, const struct view *view)
{
	const struct search_state mapped = *search;
	const struct dso *dso = mapped.found.dso;
	bool is_anonymous = dso ? dso->kind == DSO_GENERATED || dso->variant.generated :
				  !mapped.beyond;

	if (!search_jit(search, view) || is_anonymous ||
	    (!mapped.ambiguous && adds_only_a_name(search, &mapped.found)))
		return;
	search->found = mapped.found;
	search->ambiguous = mapped.ambiguous;
}

static bool same_view(const struct view *a, const struct view *b)
{
	return a->space == b->space && a->window.from == b->window.from &&
	       a->window.to == b->window.to && a->early == b->early &&
	       a->same_program == b->same_program;
}

static const struct region *locate_look_up(struct locator *locator, const struct view *view,
					   u64 address)
{
	u64 index = (address >> 12 ^ (uintptr_t)view->space >> 4) % LOCATOR_SLOTS;
	struct locator_slot *slot = &locator->slots[index];
	struct search_state search = { lookup_of(address, address) };
	struct region *region = &slot->region;

	if (region_has(region, address) && same_view(&slot->view, view))
		return region;

	search_view(&search, view);
	add_generated_code(&search, view);
	slot->view = *view;
	if (search.ambiguous)
		*region = (struct region){ .problem = REASON_AMBIGUOUS };
	else if (search.found.dso)
		*region = search.found;
	else
		*region = (struct region){ .problem = REASON_NO_IMAGE, .beyond = search.beyond };
	if (region->code)
		region->code += search.lookup.start - region->start;
	region->start = search.lookup.start;
	region->size = search.lookup.end - search.lookup.start;
	return region;
}

/* Each instruction that is ever poked is a region of its own, so that no block runs across one. */
static const struct region *apply_pokes(struct locator *locator, const struct view *view,
					const struct region *plain, u64 address)
{
	const struct pokes *pokes = &locator->tasks->pokes;
	struct lookup lookup = { address, address, plain->start, plain->start + plain->size };
	size_t index = pokes_up_to(pokes, address & -4, max(view->window.from, plain->born));
	const struct poke *last = poke_of(pokes, index - 1, address & -4);
	const struct poke *next = poke_of(pokes, index, address & -4);
	struct region *region = &locator->poked;

	for (size_t i = index - !!index; i <= index && i < pokes->all.len; i++)
		lookup_narrow(&lookup, pokes->all.at[i].address, pokes->all.at[i].address + 4);
	*region = *plain;
	region->start = lookup.start;
	region->size = lookup.end - lookup.start;
	if (last && last->moment > plain->born)
		region->code = last->after + lookup.start % 4;
	else if (next && (!plain->born || !plain->code))
		region->code = next->before + lookup.start % 4;
	else if (region->code)
		region->code += lookup.start - plain->start;
	region->next_poke = next && next->moment <= view->window.to ? next : NULL;
	return region;
}

static const struct region *in_kernel(struct locator *locator, const struct space *kernel,
				      const struct view *view, u64 address)
{
	const struct maps *maps = &kernel->maps;
	u32 last_change = maps->at[maps->len - 1].born;
	/* Most kernels never change, and then all moments share one answer. */
	struct view own = { kernel,
			    { min(view->window.from, last_change),
			      min(view->window.to, last_change) },
			    view->early && last_change };
	const struct region *region = locate_look_up(locator, &own, address);

	if (locator->tasks->pokes.all.len && region->dso && kernel == &locator->tasks->kernel)
		return apply_pokes(locator, view, region, address);
	return region;
}

const struct region *locate(struct locator *locator, const struct context *context,
			    const struct view *view, u64 address)
{
	static const struct region wrong_level = { .problem = REASON_WRONG_LEVEL };
	static const struct region no_image = { .problem = REASON_NO_IMAGE };
	static const struct region no_machine = { .problem = REASON_NO_MACHINE };
	const struct tasks *tasks = locator->tasks;
	const struct region *region;

	if (tasks->is_bare)
		return locate_look_up(locator, &(struct view){ &tasks->bare }, address);
	if (context->machine == MACHINE_UNKNOWN)
		return &no_machine;
	/* The file of a bare-metal guest may hold its user space too. */
	if (context->machine == MACHINE_GUEST) {
		region = in_kernel(locator, &tasks->guest_kernel, view, address);
		return region->code || context->el ? region : &no_image;
	}
	if (context->el == UNKNOWN) {
		region = locate_look_up(locator, view, address);
		return region->dso || region->problem == REASON_AMBIGUOUS ?
			       region :
			       in_kernel(locator, &tasks->kernel, view, address);
	}
	if (context->el == 0)
		return is_kernel_address(address) ? &wrong_level :
						    locate_look_up(locator, view, address);
	if (context->el > locator->guests->host_el && !is_kernel_address(address))
		return &no_image;
	region = in_kernel(locator, &tasks->kernel, view, address);
	return region->dso || is_kernel_address(address) ? region : &wrong_level;
}

static u32 last_map_moment(const struct space *space)
{
	u32 last = max(space->born, space->jit.len ? space->jit.at[space->jit.len - 1].born : 0);

	return max(last, space->maps.len ? space->maps.at[space->maps.len - 1].born : 0);
}

/* All moments after the last change of an address space are alike. */
struct maps_key locate_maps_key(const struct locator *locator, const struct context *context,
				const struct view *view)
{
	const struct tasks *tasks = locator->tasks;
	struct maps_key key = { view->space,	    view->window, view->early,
				view->same_program, context->el,  context->machine };
	const struct space *next = view->space ? view->space->after : NULL;
	u32 last = 0;

	if (context->el > 0 || context->machine != MACHINE_HOST) {
		key.space = NULL;
		last = max(last_map_moment(&tasks->kernel), tasks->pokes.last_moment);
	} else if (context->el || (next && !next->forked && next->born <= view->window.to)) {
		return key;
	} else if (view->space) {
		last = last_map_moment(view->space);
	}
	key.window = (struct window){ min(key.window.from, last), min(key.window.to, last) };
	key.early &= key.window.from < key.window.to;
	key.same_program = false;
	return key;
}

static const char *comm_of(const struct thread *thread, const struct view *view)
{
	const struct space *next = view->space ? view->space->after : NULL;

	/* An exec ends all other threads, and the remaining one takes the process's ID. */
	if (!next || next->forked || thread->tid != thread->pid)
		return thread->name;
	return view->early || next->born > view->window.to ? next->name_before : NULL;
}

struct dso *locate_missing(const struct locator *locator, const struct context *context,
			   const struct region *region, u64 address)
{
	struct dso *const *unknown = locator->tasks->unknown;

	if (region->dso || region->beyond)
		return region->dso ?: region->beyond;
	if (locator->tasks->is_bare)
		return unknown[UNKNOWN_OF_BARE_TRACE];
	if (context->machine == MACHINE_GUEST)
		return unknown[context->el ? UNKNOWN_OF_GUEST_KERNEL : UNKNOWN_OF_GUEST_USER];
	if (is_kernel_address(address))
		return unknown[UNKNOWN_OF_KERNEL];
	if (context->el > 0)
		return unknown[UNKNOWN_OF_FIRMWARE];
	return unknown[context->tid == UNKNOWN ? UNKNOWN_OF_THREAD : UNKNOWN_OF_PROCESS];
}

void locate_thread(const struct locator *locator, int tid, struct context *context,
		   struct view *view)
{
	context->tid = tid;
	context->thread = tid == UNKNOWN ? NULL : tasks_thread(locator->tasks, tid, view->window);
	/* No record announces the idle threads, which are process 0. */
	context->pid = context->thread ? context->thread->pid : tid ? UNKNOWN : 0;
	view->space = tasks_space(locator->tasks, context->thread, view->window.from);
	context->comm = context->thread ? comm_of(context->thread, view) : tid ? NULL : "swapper";
}

void locate_level(const struct locator *locator, int el, struct evidence evidence,
		  struct context *context)
{
	context->el = el;
	context->machine = guests_machine(locator->guests, el, &evidence);
}

bool locate_is_entry(const struct space *space, u64 address)
{
	struct search_state search = { lookup_of(address, address) };
	const struct map *map;
	struct region region;
	size_t index = 0;

	/* The kernel maps the program and its interpreter before anything else. */
	while ((map = maps_newer(&space->maps, &index, space->maps.len, &search.lookup)))
		if (try_map(&search, map, &region))
			return region.code && address - region.bias == dso_image(region.dso)->entry;
	return false;
}
