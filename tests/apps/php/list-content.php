<?php
// Prints the URL of every page of real content, with the front page first.
// The archives of years and days are left out, since nothing links to them.

require ABSPATH . 'wp-load.php';

// Prints an archive's URL, and those of its later pages. The query selects its posts.
function print_archive(string $url, array $query): void
{
    echo "$url\n";
    $posts = new WP_Query($query);
    for ($page = 2; $page <= $posts->max_num_pages; $page++) {
        echo "{$url}page/$page/\n";
    }
}

print_archive(home_url('/'), ['post_type' => 'post']);
foreach (get_posts(['post_type' => ['post', 'page'], 'numberposts' => -1]) as $post) {
    echo get_permalink($post), "\n";
}
foreach (get_categories() as $category) {
    print_archive(get_term_link($category), ['cat' => $category->term_id]);
}
foreach (get_tags() as $tag) {
    print_archive(get_term_link($tag), ['tag_id' => $tag->term_id]);
}
foreach (get_users() as $user) {
    print_archive(get_author_posts_url($user->ID), ['author' => $user->ID]);
}

$months = [];
foreach (get_posts(['numberposts' => -1]) as $post) {
    $months[] = get_the_date('Y-m', $post);
}
foreach (array_unique($months) as $year_and_month) {
    [$year, $month] = explode('-', $year_and_month);
    print_archive(get_month_link($year, $month), ['year' => $year, 'monthnum' => $month]);
}
