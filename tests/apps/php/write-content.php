<?php
// Writes the posts, pages and comments of a small blog, which are the same every time.

require ABSPATH . 'wp-load.php';

const CATEGORIES = ['Sowing', 'Watering', 'Harvesting', 'Cooking'];
const CROPS = ['Beans', 'Beets', 'Carrots', 'Garlic', 'Kale', 'Leeks', 'Onions', 'Peas', 'Radishes', 'Squash', 'Tomatoes', 'Turnips'];
const FIRST_DAY = '2022-03-01 09:00:00';

function text_about(string $subject): string
{
    return "<p>These are our notes on $subject, as we wrote them down in the shed at the end of the day.</p>\n"
        . "<p>The soil here is heavy and the wind is from the west, so $subject may go differently for you.</p>";
}

function add_page(string $title, int $parent = 0): int
{
    return wp_insert_post([
        'post_type' => 'page',
        'post_status' => 'publish',
        'post_author' => 1,
        'post_title' => $title,
        'post_content' => text_about(strtolower($title)),
        'post_date' => FIRST_DAY,
        'post_parent' => $parent,
    ]);
}

// Adds three comments, each a reply to the one before.
function add_thread(int $post): void
{
    $parent = 0;
    foreach (['Cleo', 'Dev', 'Emil'] as $name) {
        $parent = wp_insert_comment([
            'comment_post_ID' => $post,
            'comment_parent' => $parent,
            'comment_author' => $name,
            'comment_content' => "$name here. I tried this last year, and it went well.",
            'comment_date' => get_post($post)->post_date,
        ]);
    }
}

function add_posts(array $authors): void
{
    $categories = [];
    foreach (CATEGORIES as $category) {
        $categories[$category] = wp_insert_term($category, 'category')['term_id'];
    }
    $number = 0;
    foreach (CROPS as $crop) {
        foreach ($categories as $category => $category_id) {
            $days = 4 * $number;
            $post = wp_insert_post([
                'post_status' => 'publish',
                'post_author' => $authors[$number % count($authors)],
                'post_title' => "$category $crop",
                'post_content' => text_about(strtolower("$category $crop")),
                'post_date' => date('Y-m-d H:i:s', strtotime(FIRST_DAY . " +$days days")),
                'post_category' => [$category_id],
                'tags_input' => [$crop],
            ]);
            if ($number % 3 === 0) {
                add_thread($post);
            }
            $number++;
        }
    }
}

// The installer's "Hello world!" is dated today, which would give it another URL each month.
wp_update_post(['ID' => 1, 'post_date' => '2022-02-20 09:00:00', 'post_date_gmt' => '2022-02-20 09:00:00']);

$second_author = wp_insert_user(['user_login' => 'ben', 'user_pass' => wp_generate_password(), 'role' => 'author']);
add_posts([1, $second_author]);

$about = add_page('About');
add_page('The Plot', $about);
add_page('The Gardeners', $about);
foreach (['Contact', 'Open Days', 'Seed Swap', 'Tools'] as $title) {
    add_page($title);
}
flush_rewrite_rules(false);
