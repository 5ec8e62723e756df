/* Chooses the tables of each event of a profile. */
#include "views/tables.h"

static const struct {
	const char *member; /* of an event's JSON */
	unsigned needs;	    /* enum profile_part */
} tables[NR_REPORT_VIEWS] = {
	[REPORT_FUNCTIONS] = { "functions", 0 },
	[REPORT_CALLERS] = { "callers", PROFILE_CALLS },
	[REPORT_BRANCHES] = { "branches", PROFILE_BRANCHES },
	[REPORT_BLOCKS] = { "blocks", PROFILE_BLOCKS },
	[REPORT_FOLDED] = { "stacks", 0 }, /* without stacks, each has one frame */
};

unsigned view_report_needs(enum report_view view)
{
	return tables[view].needs;
}

unsigned view_report_wants(const struct report_choice *choice, unsigned parts)
{
	const unsigned keys = choice->sort.keys | choice->sort.from | choice->sort.to;

	if (choice->view == REPORT_CHOSEN)
		return parts & (PROFILE_CALLS | PROFILE_BRANCHES);
	if (choice->view == REPORT_FOLDED)
		return PROFILE_STACKS | PROFILE_COMMANDS;
	return tables[choice->view].needs | (keys & VIEW_BY(VIEW_COMMAND) ? PROFILE_COMMANDS : 0) |
	       (keys & VIEW_BY(VIEW_PROCESS) ? PROFILE_PROCESSES : 0) |
	       (keys & VIEW_BY(VIEW_THREAD) ? PROFILE_THREADS : 0);
}

static bool is_shown(enum report_view which, enum report_view asked, unsigned parts,
		     bool for_terminal)
{
	if (asked)
		return which == asked;
	/* On a terminal, the table of callers stands in for that of functions. */
	if (which == REPORT_FUNCTIONS)
		return !for_terminal || !(parts & PROFILE_CALLS);
	return tables[which].needs & parts & (PROFILE_CALLS | PROFILE_BRANCHES);
}

static json_t *make_view(const struct report_choice *choice, enum report_view which,
			 const struct view *view)
{
	const struct report_sort *sort = &choice->sort;
	const unsigned both = sort->keys | sort->from | sort->to ? sort->keys : VIEW_BY_ADDRESS;
	const unsigned of_code = both & VIEW_BY_ADDRESS;

	switch (which) {
	case REPORT_CALLERS:
		return view_callers(view, choice->function);
	case REPORT_BRANCHES:
		return view_branches(view, both | sort->from, of_code | sort->to);
	case REPORT_BLOCKS:
		return view_blocks(view);
	case REPORT_FOLDED:
		return view_stacks(view);
	default:
		return view_functions(view, sort->keys ?: VIEW_BY_FUNCTION);
	}
}

json_t *view_report(const struct profile *profile, const struct report_choice *choice,
		    struct view_options options, struct error *error)
{
	json_t *events = json_array();
	bool has_callers = false;

	for (size_t i = 0; i < profile->nr_events; i++) {
		const struct view view = { profile, &profile->events[i], options.limit };
		json_t *event;

		if (!view.event->total.samples || tables[choice->view].needs & ~view.event->parts)
			continue;
		event = view_event(view.event);
		for (enum report_view which = REPORT_FUNCTIONS; which <= REPORT_FOLDED; which++)
			if (is_shown(which, choice->view, view.event->parts, options.for_terminal))
				json_object_set_new(event, tables[which].member,
						    make_view(choice, which, &view));
		has_callers |=
			json_array_size(json_object_get(json_object_get(event, "callers"), "rows"));
		json_array_append_new(events, event);
	}
	if (!choice->function || has_callers)
		return json_pack("{so}", "events", events);
	json_decref(events);
	error_set(error, "no call stack has a function '%s'; --children --all lists them",
		  choice->function);
	return NULL;
}
